/** Whatever the machine has set, no test signs in to a real account or cluster. */
for (const name of Object.keys(process.env)) if (/^(?:AWS|KARPWATCH_CONFIG)/.test(name)) delete process.env[name];

Object.assign(process.env, {
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-west-2',
  AWS_CONFIG_FILE: '/nonexistent',
  AWS_SHARED_CREDENTIALS_FILE: '/nonexistent',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  KUBECONFIG: '/nonexistent',
});
