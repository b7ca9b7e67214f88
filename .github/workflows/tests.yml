name: Tests

on: [push, pull_request]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install the README's system libraries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          bash -c "$(grep -m1 '^sudo apt-get install' README.md) -y"
      - name: Run the README's test command, and then the slow tests
        run: |
          command=$(grep -m1 -- '-m pytest' README.md | tr -d '\r')
          if [ "$RUNNER_OS" = Windows ]; then
            command=${command//python3/python}
            command=${command//.venv\/bin/.venv\/Scripts}
          fi
          bash -c "$command"
          bash -c "${command/not slow/slow}"
