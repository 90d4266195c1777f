/** Where log shippers write by default. A deploy grants read access to these. */
export const DEFAULT_GROUPS = {
  containerInsights: '/aws/containerinsights/{cluster}/application',
  containerInsightsOtel: '/aws/otel/containerinsights/{cluster}/application',
  fluentBitChart: '/aws/eks/fluentbit-cloudwatch/logs',
  /** Chart versions 0.1.24 to 0.1.31. */
  fluentBitChartByNamespace: '/aws/eks/fluentbit-cloudwatch/workload/{namespace}',
  fluentBitBlueprints: '/aws/eks/{cluster}/aws-fluentbit-logs{suffix}',
  fargateBlueprints: '/{cluster}/fargate-fluentbit-logs{suffix}',
};

/** The aws-for-fluent-bit chart writes there unless it is given a region, wherever the cluster is. */
export const CHART_REGION = 'us-east-1';

export const CONTROL_PLANE_GROUP = '/aws/eks/{cluster}/cluster';

export const fill = (template: string, values: Record<string, string>): string =>
  template.replaceAll(/\{(\w+)\}/g, (_, name: string) => values[name] ?? '');
