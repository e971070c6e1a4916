# A user's project. check.sh copies it out of the checkout, with two of the examples as its sources.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES ${LANGUAGES})

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(gridfold GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(gridfold)
else()
  find_package(gridfold 0.1 REQUIRED)
endif()

add_executable(from_c c_api.c)
target_link_libraries(from_c PRIVATE gridfold::gridfold)
if(CXX IN_LIST LANGUAGES)
  add_executable(from_cpp drawdown.cpp)
  target_link_libraries(from_cpp PRIVATE gridfold::gridfold)
endif()
