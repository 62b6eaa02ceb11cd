name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read
  id-token: write

jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Compare the tag with package.json
        run: |
          version="$(node -p 'require("./package.json").version')"
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json has version $version." >&2
            exit 1
          fi
      - run: npm ci
      - run: npm test
      # This needs no token. Publish the first version yourself, and then tell npm to trust this workflow:
      #   npm trust github --file publish.yml --allow-publish
      # A prerelease, such as 1.2.0-beta.1, must not become what users install by default.
      - run: npx --no-install golem publish --access public --tag "$DIST_TAG"
        env:
          DIST_TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
