# cmake -B build -DCMAKE_PREFIX_PATH="$(python -c 'import torch, torch_vk
# print(torch.utils.cmake_prefix_path, torch_vk.cmake_prefix_path, sep=";")')"
cmake_minimum_required(VERSION 3.18)
project(train LANGUAGES CXX)

find_package(Torch REQUIRED)
find_package(torch_vk REQUIRED)

add_executable(train train.cpp)
target_compile_features(train PRIVATE cxx_std_20)
target_link_libraries(train PRIVATE torch_vk::torch_vk)
