# What ./dev installs on every platform. Linux also gets the software driver (see ./dev).
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pytorch=2.13.0=cpu_*
  - torchvision=0.28
  # build
  - ccache
  - cmake
  - ninja
  - glslang=16
  - libvulkan-headers
  - libvulkan-loader
  - pyyaml
  - scikit-build-core>=1.1
  # tests
  - gtest
  - hypothesis
  - pytest
  - pytest-xdist
  - spirv-tools
  - vulkan-validation-layers
  # lint
  # clang-tidy reads the headers of a clang++ of its own version.
  - clangxx=22
  - clang-format=22
  - clang-tools=22
  - actionlint
  - mypy
  - ruff
  # demo
  - matplotlib-base
  - scikit-learn
  - tqdm
