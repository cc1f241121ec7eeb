# Lays out torch_vk/lib: the library, what it needs, and the header and CMake package for C++.

set(library_folder torch_vk/lib)
file(CONFIGURE OUTPUT torch_version.txt CONTENT "${TORCH_MINOR_VERSION}${TORCH_FLAVOUR}\n")
configure_file(cmake/torch_vk-config.cmake.in torch_vk-config.cmake @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/torch_version.txt DESTINATION ${library_folder})
install(FILES ${CMAKE_BINARY_DIR}/torch_vk-config.cmake DESTINATION ${library_folder}/cmake/torch_vk)
install(FILES src/backend/torch_vk.h DESTINATION ${library_folder}/include)
install(TARGETS torch_vk LIBRARY DESTINATION ${library_folder})

if(APPLE AND SKBUILD)
  include(cmake/MoltenVK.cmake)
endif()

# Copies a package's licence from where conda, Homebrew or a Linux distribution keeps it.
function(install_licence package prefix)
  set(patterns ${prefix}/opt/${package}/LICENSE* ${prefix}/share/licenses/${package}/*
               ${prefix}/share/doc/${package}*/copyright)
  file(GLOB conda_records ${prefix}/conda-meta/${package}-[0-9]*.json)
  foreach(record IN LISTS conda_records)
    file(READ ${record} json)
    string(JSON unpacked ERROR_VARIABLE ignored GET "${json}" extracted_package_dir)
    list(APPEND patterns ${unpacked}/info/licenses/*)
  endforeach()
  file(GLOB licences LIST_DIRECTORIES false ${patterns})
  if(NOT licences)
    message(WARNING "Found no licence of ${package}: add it before you pass this wheel on")
  endif()
  install(FILES ${licences} DESTINATION ${library_folder}/licences/${package})
endfunction()

if(glslang_FOUND AND SKBUILD)
  string(REGEX REPLACE "(.*)/(lib|lib64|share)/.*" "\\1" glslang_prefix ${glslang_DIR})
  install_licence(glslang ${glslang_prefix})
  install_licence(spirv-tools ${glslang_prefix})
  # A wheel brings its kernel compiler along, each file once, since it cannot hold links.
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:torch_vk> RESOLVED_DEPENDENCIES_VAR needed
         PRE_INCLUDE_REGEXES glslang SPIRV PRE_EXCLUDE_REGEXES .*)
    foreach(library IN LISTS needed)
      get_filename_component(name ${library} NAME)
      file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/torch_vk/lib/${name})
    endforeach()
  ]])
elseif(glslang_FOUND)
  get_target_property(glslang_library glslang::glslang LOCATION)
  cmake_path(GET glslang_library PARENT_PATH glslang_folder)
  set_property(TARGET torch_vk APPEND PROPERTY INSTALL_RPATH ${glslang_folder})
endif()
