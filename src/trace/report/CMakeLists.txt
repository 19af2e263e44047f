# The page is made while configuring, so that it is there for lint too. Editing a part configures again.
set(scripts data.js text.js elements.js view.js advice.js charts.js frame.js blocks.js tiles.js
  resources.js sources.js stalls.js offers.js leaks.js main.js)
list(TRANSFORM scripts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.html page/page.css ${scripts})
set(SCRIPT "")
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(APPEND SCRIPT "${text}")
endforeach()
file(READ page/page.css STYLE)
file(READ page/page.html PAGE)
string(CONFIGURE "${PAGE}" PAGE @ONLY)
configure_file(page_text.inc.in page_text.inc @ONLY)

add_library(vidmm_report STATIC block_maps.cpp event_totals.cpp frame_items.cpp frame_log.cpp
  leaks.cpp ledger.cpp page.cpp resource_statistics.cpp summary.cpp timeline.cpp)
vidmm_configure_target(vidmm_report)
# Optimising the JSON library further doubles the time to compile, and a page is written once.
target_compile_options(vidmm_report PRIVATE -Og)
target_include_directories(vidmm_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vidmm_report PUBLIC vidmm_replay PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
