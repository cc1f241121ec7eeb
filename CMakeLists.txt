cmake_minimum_required(VERSION 3.28)
project(torch_vk LANGUAGES CXX)

if(WIN32)
  message(FATAL_ERROR "torch-vk does not build on Windows yet; see docs/platforms.md")
endif()

option(TORCH_VK_TESTS "Build the C++ unit tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  # Without this sloppiness ccache gives up on precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)
include(cmake/PyTorch.cmake)
include(cmake/Vulkan.cmake)
include(cmake/Generate.cmake)
add_compile_options(-Wall -Wextra -Wmissing-declarations -Wno-missing-field-initializers)

# Vulkan, and nothing of PyTorch.
file(GLOB GPU_SOURCES CONFIGURE_DEPENDS src/gpu/*.cpp)
add_library(torch_vk_gpu STATIC ${GPU_SOURCES})
target_include_directories(torch_vk_gpu PUBLIC src)
target_include_directories(torch_vk_gpu SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
target_link_libraries(torch_vk_gpu PRIVATE glslang::glslang
                      glslang::glslang-default-resource-limits Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(torch_vk_gpu PRIVATE src/gpu/vulkan.h)

# PyTorch, and nothing of Vulkan or Python.
file(GLOB_RECURSE BACKEND_SOURCES CONFIGURE_DEPENDS src/kernel/*.cpp src/backend/*.cpp
     src/engines/*.cpp src/ops/*.cpp)
add_library(torch_vk SHARED ${BACKEND_SOURCES} ${REGISTRATIONS} ${EMBEDDED_KERNELS})
target_include_directories(torch_vk PRIVATE ${CMAKE_BINARY_DIR})
target_link_libraries(torch_vk PRIVATE torch_vk_gpu pytorch)
target_compile_definitions(torch_vk PRIVATE AT_PER_OPERATOR_HEADERS)
target_precompile_headers(torch_vk PRIVATE <ATen/core/Tensor.h> <ATen/TensorIterator.h>
                          <ATen/native/DispatchStub.h> <torch/library.h>)

# Each file would instantiate PyTorch's templates anew, so a folder is compiled as one unit,
# an engine's together with the family of its name.
set_target_properties(torch_vk_gpu torch_vk PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS GPU_SOURCES BACKEND_SOURCES REGISTRATIONS)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(APPLE)
  set_target_properties(torch_vk PROPERTIES SUFFIX .so INSTALL_RPATH @loader_path)
else()
  set_target_properties(torch_vk PROPERTIES INSTALL_RPATH $ORIGIN)
  # An operator that is listed but not written then fails the build, and not the import.
  target_link_options(torch_vk PRIVATE LINKER:--no-undefined)
endif()

include(cmake/Install.cmake)

if(TORCH_VK_TESTS)
  # A Vulkan layer that makes the driver's calls fail, so that the library needs no hook for that.
  add_library(failure_layer SHARED EXCLUDE_FROM_ALL tests/layer/failures.cpp
              tests/layer/disguise.cpp)
  target_include_directories(failure_layer SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  set_target_properties(failure_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY layer SUFFIX .so)
  configure_file(tests/layer/failures.json layer/failures.json COPYONLY)

  add_executable(pipeline_statistics EXCLUDE_FROM_ALL tools/pipeline_statistics.cpp)
  target_include_directories(pipeline_statistics SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  target_link_libraries(pipeline_statistics PRIVATE torch_vk_gpu)

  # The sources with hooks for tests, which a wheel leaves out.
  set_source_files_properties(src/engines/matrix/tiling.cpp PROPERTIES COMPILE_DEFINITIONS TORCH_VK_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB TEST_SOURCES CONFIGURE_DEPENDS tests/gpu/*.cpp)
  add_executable(gpu_tests EXCLUDE_FROM_ALL ${TEST_SOURCES})
  target_include_directories(gpu_tests SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  target_link_libraries(gpu_tests PRIVATE torch_vk_gpu failure_layer GTest::gtest_main)
  # GoogleTest may need the C++ runtime that it was installed with, if the compiler's is older.
  target_link_directories(gpu_tests PRIVATE $<TARGET_FILE_DIR:GTest::gtest>)
endif()
