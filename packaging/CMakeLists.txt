# What is installed. The command finds its files relative to itself, so only the prefix can be
# chosen, and an installation can be moved.
install(TARGETS ticktrail RUNTIME DESTINATION bin)
install(DIRECTORY ${TICKTRAIL_GUEST_DIR} DESTINATION lib)
install(FILES ../include/ticktrail.h DESTINATION include)
install(FILES ../README.md DESTINATION share/doc/ticktrail)
install(DIRECTORY ../docs DESTINATION share/doc/ticktrail)
