# cmake -DALLOC=alloc -DCOPY=directory -P plant.cmake
# Copies the files that bugs.cmake names, with every bug in them behind a test of whether it is the one asked for.

# A regular expression for the code, however it is broken into lines. `(...)` stands for any arguments.
function(to_pattern code result)
  string(REGEX REPLACE "([][.*+?^$()|])" "\\\\\\1" pattern "${code}")
  string(REPLACE " " "[ \n]+" pattern "${pattern}")
  string(REPLACE "\\(\\.\\.\\.\\)" "\\(([^()]|\\([^()]*\\))*\\)" pattern "${pattern}")
  set(${result} "${pattern}" PARENT_SCOPE)
endfunction()

function(plant bug scenario fault file place right wrong)
  if(NOT DEFINED text_of_${file})
    file(READ ${ALLOC}/${file} text_of_${file})
    set(files ${files} ${file} PARENT_SCOPE)
  endif()
  set(text "${text_of_${file}}")
  string(FIND "${text}" "${place}" start)
  if(NOT start EQUAL -1)
    string(SUBSTRING "${text}" ${start} -1 rest)
    to_pattern("${right}" pattern)
    string(REGEX MATCH "${pattern}" found "${rest}")
  endif()
  if("${found}" STREQUAL "")
    # The bug's own test then fails, and all else can still be built.
    message(WARNING "Cannot plant ${bug}: alloc/${file} has no `${right}` after `${place}`. Update bugs.cmake.")
    set(text_of_${file} "${text}" PARENT_SCOPE)
    return()
  endif()
  string(REPLACE "@" "${found}" wrong "${wrong}")
  string(FIND "${rest}" "${found}" offset)
  string(LENGTH "${found}" length)
  math(EXPR start "${start} + ${offset}")
  math(EXPR end "${start} + ${length}")
  string(SUBSTRING "${text}" 0 ${start} before)
  string(SUBSTRING "${text}" ${end} -1 after)
  # The right code comes first, so that another bug at this place finds it and not its copy in this one.
  set(text_of_${file} "${before}(!interleavings::is_planted(\"${bug}\") ? (${found}) : (${wrong}))${after}"
    PARENT_SCOPE)
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/bugs.cmake)
foreach(file IN LISTS files)
  file(WRITE ${COPY}/${file} "namespace interleavings { bool is_planted(const char*); }\n${text_of_${file}}")
endforeach()
