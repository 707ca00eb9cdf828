# Turns files into a C table, so that the built products need nothing from the checkout.
#
#   gpulua_embed(<target> <table name> <folder> [COMPACT])
#
# defines `const EmbeddedFile <table name>[]` (base/embedded.h) from every file under the folder.
# COMPACT leaves out indentation, and lines' text if it is only a // comment. Line numbers stay.

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE names RELATIVE "${FOLDER}" "${FOLDER}/*")
  set(arrays "")
  set(rows "")
  set(index 0)
  foreach(name IN LISTS names)
    if(MODE STREQUAL "COMPACT")
      file(READ "${FOLDER}/${name}" text)
      string(REGEX REPLACE "\n *(//[^\n]*)?" "\n" text "${text}")
      string(HEX "${text}" hex)
    else()
      file(READ "${FOLDER}/${name}" hex HEX)
    endif()
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}0};\n")
    string(APPEND rows "{\"${name}\", (const char *)file${index}, sizeof file${index} - 1},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(WRITE "${OUTPUT}"
       "#include \"base/embedded.h\"\n${arrays}const EmbeddedFile ${TABLE}[] = {\n${rows}{0}};\n")
  return()
endif()

function(gpulua_embed target table folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*")
  set(output "${PROJECT_BINARY_DIR}/generated/${table}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" "-DTABLE=${table}" "-DOUTPUT=${output}"
            "-DMODE=${ARGN}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${output}")
endfunction()
