find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)

vidmm_add_tests(replay_tests
  SOURCES
    command_test.cpp
    fault_test.cpp
    figures_test.cpp
    model_test.cpp
    null_device_test.cpp
    random_test.cpp
    report_test.cpp
    resource_test.cpp
    script.cpp
    summary_test.cpp
  LIBRARIES vidmm_replay vidmm_report fmt::fmt simdjson::simdjson
)
add_dependencies(replay_tests vidmm_cli)
set(is_sanitized false)
if(VIDMM_SANITIZE)
  set(is_sanitized true)
endif()
target_compile_definitions(replay_tests PRIVATE VIDMM_TOOL="$<TARGET_FILE:vidmm_cli>"
  VIDMM_IS_SANITIZED=${is_sanitized})
# fault_test.cpp stands between the replayer and these functions.
target_link_options(replay_tests PRIVATE
  LINKER:--wrap=vidmm_use,--wrap=vidmm_discard,--wrap=vidmm_submit,--wrap=vidmm_reclaim)

if(CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(part advice blame page)
    add_test(NAME Report.InChromium.${part}
             COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/browser/${part}_test.mjs $<TARGET_FILE:vidmm_cli>)
    set_tests_properties(Report.InChromium.${part} PROPERTIES TIMEOUT 300)
  endforeach()
endif()

# The demo on a real GPU's profile. Further arguments go to the replay.
function(vidmm_add_demo_test profile)
  add_test(NAME Demo.${profile}
           COMMAND vidmm_cli replay ${PROJECT_SOURCE_DIR}/demo/openarena.jsonl.zst
                   --device host --verify --emulate ${profile} ${ARGN})
endfunction()

if(CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(profile nvidia-rebar nvidia-bar nvidia-maxwell nvidia-linux amd-discrete radv-discrete intel-arc)
    vidmm_add_demo_test(${profile} --budget 50%)
  endforeach()
  add_test(NAME Demo.HardlyStallsInHalfItsMemory
           COMMAND vidmm_cli replay ${PROJECT_SOURCE_DIR}/demo/openarena.jsonl.zst
                   --device host --verify --budget 50%)
  set_tests_properties(Demo.HardlyStallsInHalfItsMemory PROPERTIES PASS_REGULAR_EXPRESSION
    "GPU: ([0-9]|10); [a-z ]*early: ([0-9]|10)\n.*every byte was right")
  foreach(profile amd-apu-windows amd-apu-radv intel-integrated adreno mali apple)
    vidmm_add_demo_test(${profile})
  endforeach()
endif()

# One cell of the grid that scripts/replay-grid.sh runs in full. A fifth argument is --via.
function(vidmm_add_game_test game budget device residence)
  string(JOIN . name Games ${ARGV})
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/replay-grid.sh $<TARGET_FILE:vidmm_cli>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS games ENVIRONMENT
    "GAMES=${game};BUDGETS=${budget};DEVICES=${device};RESIDENCES=${residence};VIA=${ARGN}")
endfunction()

vidmm_add_game_test(supertux-menu 25 host required)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  vidmm_add_game_test(openarena-5maps 25 vulkan required)
  vidmm_add_game_test(openarena-demo 25 host preferred)
  vidmm_add_game_test(openarena-demo 100 host required)
  vidmm_add_game_test(supertux-menu 50 vulkan preferred wddm)
  vidmm_add_game_test(openarena-5maps 50 host required wddm)
  vidmm_add_game_test(openarena-demo 50 host preferred wddm)
endif()
