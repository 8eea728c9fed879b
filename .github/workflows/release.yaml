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
    # With the ID token, cosign signs as this workflow, and needs no key.
    permissions: {contents: write, packages: write, id-token: write}
    env:
      REGISTRY: ghcr.io
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - run: |
          micromamba create --yes --quiet --prefix "$RUNNER_TEMP/signing" --override-channels --channel conda-forge cosign crane
          echo "$RUNNER_TEMP/signing/bin" >> "$GITHUB_PATH"
      # Jib, Helm, crane and cosign all read Docker's credentials.
      - run: printf %s "$TOKEN" | docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin
        env:
          TOKEN: ${{ github.token }}
      - run: operator/release "$REGISTRY/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
        env:
          DOCS_URL: ${{ github.server_url }}/${{ github.repository }}/blob/${{ github.ref_name }}/docs
      - run: operator/sign "$REGISTRY/$GITHUB_REPOSITORY"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/release/*
        env:
          GH_TOKEN: ${{ github.token }}
