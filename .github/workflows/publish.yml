name: Publish

on:
  push:
    tags: ["sdk-v*"]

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
          if [ "$GITHUB_REF_NAME" != "sdk-v$version" ]; then
            echo "The tag is $GITHUB_REF_NAME, but package.json has version $version." >&2
            exit 1
          fi
      - run: npm ci
      - run: npm run lint
      - run: npm test
      # With npm's trusted publishing set up for this repository, no token is needed.
      - name: Log in with a token, if there is one
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          if [ -n "$NPM_TOKEN" ]; then
            npm config set "$(npm config get registry | sed 's/^https*://'):_authToken" "$NPM_TOKEN"
          fi
      # A prerelease, such as 1.2.0-beta.1, must not become what users install by default.
      - name: Publish
        run: |
          case "${GITHUB_REF_NAME#sdk-v}" in
            *-*) npm publish --access public --tag next ;;
            *) npm publish --access public ;;
          esac
