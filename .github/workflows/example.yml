# Runs the action on the example project, whose tests are red. It needs the secret ANTHROPIC_API_KEY.
name: example
on: workflow_dispatch
permissions:
  contents: read
jobs:
  repair:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: belay
        uses: ./
        with:
          working-directory: examples/shipping
          verify: python3 -m unittest
          budget: "0.50"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: steps.belay.outputs.status == 'verified'
        env:
          PATCH: ${{ steps.belay.outputs.patch }}
        run: git apply "$PATCH" && cd examples/shipping && python3 -m unittest
