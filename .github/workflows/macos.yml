# The runner's GPU is virtual. It tests Apple's compiler and the results, but no speed.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 120
    env:
      # The virtual GPU cannot make argument buffers.
      MVK_CONFIG_USE_METAL_ARGUMENT_BUFFERS: "0"
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: brew install molten-vk spirv-cross
      - run: .ci/gpu
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: .dev/report.txt
