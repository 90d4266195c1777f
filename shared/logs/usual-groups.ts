/** Where log shippers write unless told otherwise. A deploy grants the reading of these. */
export const USUAL_GROUPS = {
  containerInsights: '/aws/containerinsights/{cluster}/application',
  containerInsightsOtel: '/aws/otel/containerinsights/{cluster}/application',
  fluentBitChart: '/aws/eks/fluentbit-cloudwatch/logs',
  /** Chart versions 0.1.24 to 0.1.31. */
  fluentBitChartByNamespace: '/aws/eks/fluentbit-cloudwatch/workload/{namespace}',
  fargateBlueprints: '/{cluster}/fargate-fluentbit-logs{suffix}',
};

export const CONTROL_PLANE_GROUP = '/aws/eks/{cluster}/cluster';

export const fill = (template: string, values: Record<string, string>): string =>
  template.replaceAll(/\{(\w+)\}/g, (_, name: string) => values[name] ?? '');
