import { GetObjectCommand, ListObjectVersionsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { codeOf } from '../../../base/errors.ts';
import { clientOptions } from '../../../io/aws/clients.ts';
import { archiveOn, type ObjectStore, type Stored } from './object-store.ts';
import type { Archive } from './record.ts';

/** Object Lock guards versions, not keys, so a listing has every version and every delete marker. */
export function bucketStore(Bucket: string, client = new S3Client(clientOptions({}))): ObjectStore {
  return {
    place: `s3://${Bucket}`,

    async *list(Prefix, from) {
      let next: { KeyMarker?: string; VersionIdMarker?: string } | undefined = { KeyMarker: from };
      while (next) {
        const command: ListObjectVersionsCommand = new ListObjectVersionsCommand({ Bucket, Prefix, ...next });
        const { Versions = [], DeleteMarkers = [], IsTruncated, ...page } = await client.send(command);
        const found: Stored[] = [
          ...Versions.map(({ Key = '', VersionId }) => ({ key: Key, version: VersionId })),
          ...DeleteMarkers.map(({ Key = '', VersionId }) => ({ key: Key, version: VersionId, marker: true })),
        ];
        // The console makes a folder as an empty object.
        yield* found.filter(({ key }) => !key.endsWith('/')).sort((a, b) => (a.key < b.key ? -1 : +(a.key > b.key)));
        next = IsTruncated ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker } : undefined;
      }
    },

    async read({ key, version }) {
      try {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: key, VersionId: version }));
        return Buffer.from((await Body?.transformToByteArray()) ?? []);
      } catch (error) {
        if (codeOf(error) === 'NoSuchKey' || codeOf(error) === 'NoSuchVersion') return undefined;
        throw error;
      }
    },

    async create(Key, Body) {
      try {
        await client.send(
          new PutObjectCommand({
            Bucket,
            Key,
            Body,
            ContentType: 'application/json',
            IfNoneMatch: '*',
            // Object Lock refuses an upload that has no checksum.
            ChecksumAlgorithm: 'SHA256',
          }),
        );
        return true;
      } catch (error) {
        if (codeOf(error) === 'PreconditionFailed') return false;
        throw error;
      }
    },
  };
}

export const bucketArchive = (Bucket: string): Archive => archiveOn(bucketStore(Bucket));
