name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ runner.os }}
      - if: runner.os == 'Windows'
        run: choco install make --yes
      - name: Put Chrome on the path, for the tests of pages
        if: runner.os != 'Linux'
        run: |
          echo "/Applications/Google Chrome.app/Contents/MacOS" >> "$GITHUB_PATH"
          echo "C:/Program Files/Google/Chrome/Application" >> "$GITHUB_PATH"
      - run: make test PYTHON=python
        env:
          CPU_ONLY: ${{ runner.os == 'Linux' && '1' || '' }}
