/**
 * Kubernetes objects, cut down to the fields that rules use. Parsing drops all else, so these schemas
 * are also the list of what can leave the reader.
 */
import * as z from 'zod';
import { latest, parseTime } from '../time.ts';

const KEPT_VARIABLES = new Set(['CLUSTER_NAME', 'DISABLE_WEBHOOK', 'KARPENTER_SERVICE', 'WEBHOOK_PORT']);
const KEPT_ARGUMENT = /^--?disable-webhook(?:=\w+)?$/;
// Other annotations can hold a whole manifest, environment included: kubectl's last-applied-configuration does.
const KEPT_ANNOTATION = /^(?:meta\.helm\.sh\/release-name(?:space)?|argocd\.argoproj\.io\/tracking-id)$/;

/** Go writes an empty list as `null`, or leaves it out. */
const list = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

// YAML written by hand leaves labels such as `true` and `1.0` unquoted.
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const text = scalar.nullish().transform((value) => value ?? undefined);
const textMap = z
  .record(z.string(), text)
  .nullish()
  .transform((entries) => entries ?? {});

const metadata = z.object({
  name: z.string(),
  namespace: text,
  labels: textMap,
  annotations: textMap.transform((annotations) =>
    Object.fromEntries(Object.entries(annotations).filter(([key]) => KEPT_ANNOTATION.test(key))),
  ),
  creationTimestamp: text,
  deletionTimestamp: text,
  finalizers: list(z.string()),
  ownerReferences: list(z.object({ kind: z.string(), name: z.string() })),
  managedFields: list(z.object({ manager: text, operation: text, apiVersion: text, time: text })),
});

const argumentList = list(scalar).transform((words) => words.filter((word) => KEPT_ARGUMENT.test(word)));

const container = z.object({
  name: z.string(),
  image: z.string().default(''),
  command: argumentList,
  args: argumentList,
  env: list(z.object({ name: z.string(), value: text })).transform((variables) =>
    variables.filter(({ name }) => KEPT_VARIABLES.has(name)),
  ),
  envFrom: list(z.object({})),
});

const podSpec = z.object({ containers: list(container), nodeName: text });

const termination = z.object({ reason: text, exitCode: z.number().optional(), finishedAt: text }).nullish();

export const deploymentSchema = z.object({
  metadata,
  spec: z.object({
    replicas: z.number().default(1),
    selector: z.object({ matchLabels: textMap }),
    template: z.object({ spec: podSpec }),
  }),
});

export const podSchema = z.object({
  metadata,
  spec: podSpec,
  status: z
    .object({
      containerStatuses: list(
        z.object({
          name: z.string(),
          imageID: text,
          containerID: text,
          restartCount: z.number().default(0),
          lastState: z.object({ terminated: termination }).prefault({}),
          ready: z.boolean().default(false),
          state: z.object({ running: z.object({ startedAt: text }).nullish() }).prefault({}),
        }),
      ),
    })
    .prefault({}),
});

export const serviceSchema = z.object({
  metadata,
  spec: z.object({ ports: list(z.object({ name: text, port: z.number() })) }),
});

const clientConfig = z.object({
  caBundle: text,
  service: z.object({ name: z.string(), namespace: z.string(), port: z.number().default(443) }).nullish(),
});

export const webhookConfigSchema = z.object({
  metadata,
  webhooks: list(
    z.object({
      clientConfig,
      failurePolicy: z.string().default('Fail'),
      rules: list(
        z.object({ apiGroups: list(z.string()), apiVersions: list(z.string()), resources: list(z.string()) }),
      ),
    }),
  ),
});

export const crdSchema = z.object({
  metadata,
  spec: z.object({
    group: z.string(),
    names: z.object({ plural: z.string() }),
    versions: list(z.object({ name: z.string(), served: z.boolean(), storage: z.boolean() })),
    conversion: z.object({ strategy: text, webhook: z.object({ clientConfig }).nullish() }).prefault({}),
  }),
  status: z.object({ storedVersions: list(z.string()) }).prefault({}),
});

const nodeClassRef = z.object({ group: text, kind: text, name: text }).nullish();

export const nodePoolSchema = z.object({
  apiVersion: z.string(),
  metadata,
  spec: z.object({ template: z.object({ spec: z.object({ nodeClassRef }).prefault({}) }).prefault({}) }).prefault({}),
});

export const nodeClaimSchema = z.object({
  apiVersion: z.string(),
  metadata,
  spec: z.object({ nodeClassRef }).prefault({}),
  status: z.object({ nodeName: text, providerID: text }).prefault({}),
});

export const nodeClassSchema = z.object({ apiVersion: z.string(), metadata });

export type Metadata = z.infer<typeof metadata>;
export type Container = z.infer<typeof container>;
export type ClientConfig = z.infer<typeof clientConfig>;
export type NodeClassRef = z.infer<typeof nodeClassRef>;
export type Deployment = z.infer<typeof deploymentSchema>;
export type Pod = z.infer<typeof podSchema>;
export type Service = z.infer<typeof serviceSchema>;
export type WebhookConfig = z.infer<typeof webhookConfigSchema>;
export type Crd = z.infer<typeof crdSchema>;
export type NodePool = z.infer<typeof nodePoolSchema>;
export type NodeClaim = z.infer<typeof nodeClaimSchema>;

export const nameOf = (object: { metadata: Metadata }): string => object.metadata.name;

export const lastWriteTo = ({ creationTimestamp, managedFields }: Metadata): number | undefined =>
  latest([creationTimestamp, ...managedFields.map(({ time }) => time)].map(parseTime));

export const servedVersions = (crd: Crd): string[] =>
  crd.spec.versions.filter(({ served }) => served).map(({ name }) => name);

/** Where the API server sends this CRD's conversion requests, if it sends any. */
export const conversionClient = ({ spec: { conversion } }: Crd): ClientConfig | undefined =>
  conversion.strategy === 'Webhook' ? conversion.webhook?.clientConfig : undefined;
