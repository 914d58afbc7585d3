name: Autograding Tests

on: [push, workflow_dispatch, repository_dispatch]

permissions:
  contents: read

jobs:
  run-autograding-tests:
    if: github.actor != 'github-classroom[bot]' && !github.event.repository.is_template
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          cache: pip
      # With -I, a file in this repository cannot stand in for pip or for a library.
      - name: Install
        run: python -I -m pip install --quiet -r requirements.txt
      - name: Grade
        id: grade
        working-directory: ${{ runner.temp }}
        run: python -I -X utf8 -m svmgrade.hosted.github "$GITHUB_WORKSPACE" feedback.html
      - name: Keep the feedback page
        uses: actions/upload-artifact@v6
        with:
          name: feedback
          path: ${{ runner.temp }}/feedback.html
      - name: Full marks?
        if: steps.grade.outputs.status != 'pass'
        run: |
          echo "Not yet. The summary of this run says what to work on."
          exit 1
