name: Release
on:
  push: {tags: ["v*"]}
permissions: {contents: read}

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions: {contents: write, packages: write}
    env:
      REGISTRY: ghcr.io
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      # Jib and Helm both read Docker's credentials.
      - run: printf %s "$TOKEN" | docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin
        env:
          TOKEN: ${{ github.token }}
      - run: operator/release "$REGISTRY/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/release/*
        env:
          GH_TOKEN: ${{ github.token }}
