# Copy this to .github/workflows/ in your project, and put the owner of skillstow's repository for OWNER.
name: Update skills

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: update-skills

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/skillstow/.github/actions/update@v0.2.0
