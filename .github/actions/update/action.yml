name: Update skills
description: Moves a project's pins to the newest versions that it allows, and opens a pull request that says what has changed.

inputs:
  token:
    description: A token that may open pull requests. The branch is pushed with the checkout's own credentials.
    default: ${{ github.token }}
  directory:
    description: The folder that has skillstow.toml.
    default: .
  branch:
    description: The branch of the pull request. Each run replaces it.
    default: skillstow/update
  api-url:
    description: The forge's API. That of Gitea and Forgejo ends in /api/v1.
    default: ${{ github.api_url }}

outputs:
  pull-request:
    description: The number of the pull request, if there was anything to update.
    value: ${{ steps.update.outputs.pull-request }}

runs:
  using: composite
  steps:
    - name: Install the release that this action belongs to, unless skillstow is there
      shell: bash
      env:
        INSTALLER: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}/install.sh
      run: |
        if ! command -v skillstow >/dev/null; then
            curl --fail --silent --show-error --location "$INSTALLER" | sh
            echo "$HOME/.local/bin" >>"$GITHUB_PATH"
        fi
    - name: Update, and open the pull request
      id: update
      shell: bash
      working-directory: ${{ inputs.directory }}
      env:
        FORGE_TOKEN: ${{ inputs.token }}
        API_URL: ${{ inputs.api-url }}
        BRANCH: ${{ inputs.branch }}
      run: '"$GITHUB_ACTION_PATH/update.sh"'
