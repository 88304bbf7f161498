# ticktrail_embed_page(TARGET SYMBOL FOLDER PAGE STYLE SCRIPT...) gives TARGET the string
# `const char SYMBOL[]`. That is the page, with the style and the scripts in place of its links to
# them, and their hashes in place of {{style-hash}} and {{script-hash}}. The scripts are modules,
# each after those that it imports. They are joined, so no two may declare the same top-level name.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(ticktrail_embed_page target symbol folder)
    list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE files)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DFILES=${files}" -DOUTPUT=${output}
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(${target} PRIVATE ${output})
  endfunction()
  return()
endif()

cmake_minimum_required(VERSION 3.18)

# A Content-Security-Policy takes a hash in base 64, and CMake gives it in hexadecimal.
function(hash_in_base64 text result)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hash "${text}")
  foreach(bit RANGE 0 252 6)
    math(EXPR at "${bit} / 4")
    string(SUBSTRING ${hash}0 ${at} 2 digits)
    math(EXPR value "(0x${digits} >> (2 - ${bit} % 4)) & 63")
    string(SUBSTRING ${alphabet} ${value} 1 letter)
    string(APPEND letters ${letter})
  endforeach()
  set(${result} "sha256-${letters}=" PARENT_SCOPE)
endfunction()

list(POP_FRONT FILES page_file style_file)
file(READ ${page_file} page)
file(READ ${style_file} style)
foreach(file IN LISTS FILES)
  file(READ ${file} module)
  string(APPEND script "\n${module}")
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")

hash_in_base64("${style}" style_hash)
hash_in_base64("${script}" script_hash)
string(REPLACE "{{style-hash}}" ${style_hash} page "${page}")
string(REPLACE "{{script-hash}}" ${script_hash} page "${page}")
string(REGEX MATCH "<link rel=\"stylesheet\" [^>]*>" style_link "${page}")
string(REGEX MATCH "<script type=\"module\" [^>]*>" script_link "${page}")
string(REPLACE "${style_link}" "<style>${style}</style>" page "${page}")
string(REPLACE "${script_link}" "<script type=\"module\">${script}" page "${page}")

string(HEX "${page}" bytes)
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = \"${bytes}\";\n")
