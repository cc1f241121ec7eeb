# Defines the generated sources: REGISTRATIONS of the operators, and EMBEDDED_KERNELS.

set(generated ${CMAKE_BINARY_DIR}/generated)
cmake_path(GET TORCH_PACKAGE_DIR PARENT_PATH torchgen_parent)
set(python ${Python_EXECUTABLE} -B)
# Not through PYTHONPATH, from which pip's isolation would strike it.
set(register "import runpy, sys
sys.path.insert(1, sys.argv.pop(1))
runpy.run_module('codegen.register', run_name='__main__')")

# The list decides which files there are, so this runs while configuring.
file(GLOB generator_inputs CONFIGURE_DEPENDS codegen/*.py codegen/operators/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND ${python} -c ${register} ${torchgen_parent} ${generated}
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE REGISTRATIONS OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)

set(EMBEDDED_KERNELS ${generated}/kernel_sources.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.comp src/*.glsl)
add_custom_command(OUTPUT ${EMBEDDED_KERNELS}
                   COMMAND ${python} -m codegen.embed src ${EMBEDDED_KERNELS}
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                   DEPENDS ${kernels} codegen/embed.py
                   COMMENT "Embedding GLSL")
set_source_files_properties(${EMBEDDED_KERNELS} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
