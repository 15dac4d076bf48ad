cmake_minimum_required(VERSION 3.20)
project(squares C)
enable_testing()

add_executable(make_table tools/make_table.c)
add_custom_command(OUTPUT table.h COMMAND make_table 16 > table.h DEPENDS make_table)

add_library(squares src/squares.c table.h)
target_include_directories(squares PUBLIC include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(square tools/square.c)
target_link_libraries(square squares)

add_test(NAME twelve COMMAND square 12)
set_tests_properties(twelve PROPERTIES PASS_REGULAR_EXPRESSION "^144")
add_test(NAME too_large COMMAND square 99)
set_tests_properties(too_large PROPERTIES WILL_FAIL ON)

install(TARGETS square squares)
install(FILES include/squares.h TYPE INCLUDE)
