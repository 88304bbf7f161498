include(${PROJECT_SOURCE_DIR}/scripts/embed-page.cmake)
ticktrail_embed_page(tt_export html_report_page ${CMAKE_CURRENT_LIST_DIR}/page page.html page.css
  content.js units.js elements.js names.js summary.js activity.js flame_tree.js flame.js tables.js
  matrix.js main.js)
