# At https://api.slack.com/apps choose "Create New App", then "From a manifest", and paste this.
display_information:
  name: karpwatch
  description: Tells you what is broken in Karpenter, why, and the command that fixes it
features:
  bot_user:
    display_name: karpwatch
    always_online: false
oauth_config:
  scopes:
    # It posts and edits its own messages, in the channels that it is invited to. It can read nothing.
    bot: [chat:write]
settings:
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
