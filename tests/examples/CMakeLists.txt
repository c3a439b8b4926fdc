foreach(example IN ITEMS compare_designs container count_system_calls google_test leak preload python systemd)
  add_plain_test(examples.${example}
    ${CMAKE_CURRENT_SOURCE_DIR}/run_example.sh ${PROJECT_BINARY_DIR} ${PROJECT_VERSION} ${example})
endforeach()
