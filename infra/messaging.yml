# A queue's visibility timeout is six times its function's timeout, as Lambda advises.
Resources:
  AuditQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: karpwatch-audits.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      VisibilityTimeout: 900
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt AuditDeadLetters.Arn
        # A failed message holds up its cluster's later audits, and the next sweep repeats the work anyway.
        maxReceiveCount: 2

  AuditDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: karpwatch-audits-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeliveryQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: karpwatch-deliveries.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      VisibilityTimeout: 270
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeliveryDeadLetters.Arn
        # A message only wakes a mailbox. The letters stay in the table until they are sent.
        maxReceiveCount: 5

  DeliveryDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: karpwatch-deliveries-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Takes the events that EventBridge could not hand over, and those on which a function failed.
  EventDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: karpwatch-events-dead
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  EventDeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref EventDeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: events.amazonaws.com
            Action: sqs:SendMessage
            Resource: !GetAtt EventDeadLetters.Arn
            Condition:
              ArnLike:
                aws:SourceArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/karpwatch-*

  FleetTopic:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: karpwatch-fleet
      KmsMasterKeyId: !Ref KeyAlias

Outputs:
  FleetTopic:
    Description: Carries every notice, as JSON
    Value: !Ref FleetTopic
