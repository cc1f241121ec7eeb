# Puts Khronos's build of MoltenVK beside the library, so that a Mac needs no driver of its own.

include(FetchContent)

FetchContent_Declare(
  moltenvk URL https://github.com/KhronosGroup/MoltenVK/releases/download/v1.4.2/MoltenVK-macos.tar
  URL_HASH SHA256=f95765a6229cb7b915990a2890ce12ebe36a730b021545d3d52ae69ce4c4024e)
FetchContent_MakeAvailable(moltenvk)
install(FILES ${moltenvk_SOURCE_DIR}/MoltenVK/dynamic/dylib/macOS/libMoltenVK.dylib
        DESTINATION torch_vk/lib)
install(FILES ${moltenvk_SOURCE_DIR}/LICENSE DESTINATION torch_vk/lib/licences/MoltenVK)
