import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { clientOptions } from '../config/aws.ts';
import { codeOf } from '../errors.ts';
import { type Archive, keyOf } from './record.ts';

export function bucketArchive(Bucket: string, client = new S3Client(clientOptions({}))): Archive {
  return async (line) => {
    try {
      await client.send(
        new PutObjectCommand({
          Bucket,
          Key: keyOf(line),
          Body: line,
          ContentType: 'application/json',
          IfNoneMatch: '*',
        }),
      );
    } catch (error) {
      if (codeOf(error) !== 'PreconditionFailed') throw error;
    }
  };
}
