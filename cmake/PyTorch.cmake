# Defines the target `pytorch` and TORCH_MINOR_VERSION, for the PyTorch that Python would import.
# It is found by path: its own CMake package wants a CUDA toolchain when the wheel is a CUDA one.

if(NOT TORCH_PACKAGE_DIR)
  execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/installed_torch.py
                  OUTPUT_VARIABLE found_package OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(TORCH_PACKAGE_DIR ${found_package} CACHE PATH "The folder of the torch package")
endif()

file(STRINGS ${TORCH_PACKAGE_DIR}/version.py version_line REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+" TORCH_MINOR_VERSION "${version_line}")
if(TORCH_MINOR_VERSION VERSION_LESS 2.11)
  message(FATAL_ERROR "torch-vk needs PyTorch 2.11 or newer, and found ${TORCH_MINOR_VERSION}")
endif()

# Wheels keep headers and libraries in the package, and conda keeps them in the prefix.
find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED NO_DEFAULT_PATH
          PATHS ${TORCH_PACKAGE_DIR}/include ${TORCH_PACKAGE_DIR}/../../../../include)
find_library(TORCH_CPU_LIBRARY torch_cpu PATHS ${TORCH_PACKAGE_DIR}/lib REQUIRED NO_DEFAULT_PATH)
find_library(TORCH_C10_LIBRARY c10 PATHS ${TORCH_PACKAGE_DIR}/lib REQUIRED NO_DEFAULT_PATH)

add_library(pytorch INTERFACE IMPORTED)
target_include_directories(pytorch INTERFACE ${TORCH_INCLUDE_DIR})
target_link_libraries(pytorch INTERFACE ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})

# Builds for Intel's GPUs have one more slot before ours in each dispatch stub, and no header says so.
if(EXISTS ${TORCH_PACKAGE_DIR}/lib/libtorch_xpu.so OR EXISTS ${TORCH_PACKAGE_DIR}/lib/torch_xpu.dll)
  target_compile_definitions(pytorch INTERFACE USE_XPU)
  set(TORCH_FLAVOUR +xpu)
endif()
