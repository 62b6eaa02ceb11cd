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
      # npm's trusted publishing needs no token, and compares this field with the repository that the workflow runs in.
      - name: Name the repository
        run: npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      # A prerelease, such as 1.2.0-beta.1, must not become what users install by default.
      - name: Publish
        run: |
          case "${GITHUB_REF_NAME#sdk-v}" in
            *-*) npm publish --access public --tag next ;;
            *) npm publish --access public ;;
          esac
