# Publishes the images, the metadata jars and the chart of a tag such as v0.1.0. See docs/images.md.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: write
  packages: write

defaults:
  run:
    shell: bash

jobs:
  publish:
    runs-on: ubuntu-24.04
    env:
      REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check the settings and the tag
        run: |
          : "${REPOSITORY:?set the variable IMAGE_REPOSITORY, as HOST/OWNER/ferroflow}"
          version=${GITHUB_REF_NAME#v}
          if ! grep -qxF "version = \"$version\"" Cargo.toml; then
            echo "The tag $GITHUB_REF_NAME is not the version in Cargo.toml" >&2
            exit 1
          fi
          echo "TAG=$version" >>"$GITHUB_ENV"

      - name: Build the images
        run: scripts/images >"$RUNNER_TEMP/images"

      - name: Write the metadata and package the chart
        run: |
          mkdir dist
          docker run --rm --user "$(id -u)" --volume "$PWD/dist:/dist" "$REPOSITORY/ferroflow:$TAG" \
            metadata --out /dist --repository "$REPOSITORY" --tag "$TAG" \
            --metadata-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sed -i "s|^  repository: ferroflow$|  repository: $REPOSITORY|" charts/ferroflow/values.yaml
          helm lint --strict charts/ferroflow
          helm package charts/ferroflow --destination dist

      - name: Push the images and the chart
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REPOSITORY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          xargs -n 1 docker push <"$RUNNER_TEMP/images"
          helm push "dist/ferroflow-$TAG.tgz" "oci://$REPOSITORY/charts"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." dist/*
