# Defines glslang's targets and VULKAN_INCLUDE_DIR: the system's if they are new enough, and
# otherwise those of pinned releases.

include(FetchContent)

find_package(glslang 16 CONFIG QUIET)
if(NOT glslang_FOUND)
  message(STATUS "Fetching glslang, since version 16 is not installed")
  foreach(part ENABLE_OPT ENABLE_HLSL ENABLE_GLSLANG_BINARIES GLSLANG_TESTS GLSLANG_ENABLE_INSTALL)
    set(${part} OFF CACHE BOOL "A part of glslang that is not needed")
  endforeach()
  FetchContent_Declare(
    glslang URL https://github.com/KhronosGroup/glslang/archive/16.6.0.tar.gz
    URL_HASH SHA256=9c09b901149c729df745057dafa815278aaa101b84d2b6e14f16a42de52f97f2
    SYSTEM EXCLUDE_FROM_ALL)
  FetchContent_MakeAvailable(glslang)
  install(FILES ${glslang_SOURCE_DIR}/LICENSE.txt DESTINATION torch_vk/lib/licences/glslang)
endif()

function(require_recent_headers result folder)
  file(STRINGS ${folder}/vulkan/vulkan_core.h line REGEX "^#define VK_HEADER_VERSION [0-9]+")
  string(REGEX MATCH "[0-9]+" patch "${line}")
  if(patch LESS 341)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(VULKAN_INCLUDE_DIR vulkan/vulkan.hpp VALIDATOR require_recent_headers)
if(NOT VULKAN_INCLUDE_DIR)
  message(STATUS "Fetching the Vulkan headers, since version 1.4.341 is not installed")
  FetchContent_Declare(
    vulkan_headers
    URL https://github.com/KhronosGroup/Vulkan-Headers/archive/refs/tags/vulkan-sdk-1.4.341.0.tar.gz
    URL_HASH SHA256=d73bc5036b6556b741f6985ff600ca720308c5f2850e4a43ceb498bd3de069e7
    SOURCE_SUBDIR include) # which has nothing to build
  FetchContent_MakeAvailable(vulkan_headers)
  set(VULKAN_INCLUDE_DIR ${vulkan_headers_SOURCE_DIR}/include)
endif()
