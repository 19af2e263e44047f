# The examples are built with the tests, and each one runs as a test.
include(short.cmake)
