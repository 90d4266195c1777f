"""moto, taught to retain and import a stack's resources as CloudFormation does."""

import functools
import gc
import json
import logging

from moto import backends
from moto.cloudformation.models import ChangeSet
from moto.cloudformation.parsing import ResourceMap
from moto.dynamodb.models.dynamo_type import Item
from moto.eks import utils as eks_utils
from moto.iam.models import ManagedPolicy, iam_backends
from moto.kms.models import Key, kms_backends
from moto.server import main
from moto.sqs.models import Queue

# By logical id, what deleted stacks have left behind.
retained = {}

delete_stack = ResourceMap.delete
apply_change_set = ChangeSet.apply
diff_resources = ResourceMap.build_resource_diff


def delete_but_retained(stack):
    for name, resource in stack._resource_json_map.items():
        if resource.get("DeletionPolicy", "").startswith("Retain"):
            resource["DeletionPolicy"] = "Retain"
            retained[name] = stack._parsed_resources.get(name)
    delete_stack(stack)


def apply_or_import(change_set):
    resources = change_set.template_dict["Resources"]
    stack = change_set.stack.resource_map
    if change_set.change_set_type == "IMPORT":
        stack._parsed_resources.update({name: retained.pop(name) for name in resources})
        stack._template, stack._resource_json_map = change_set.template_dict, resources
        return
    # Of some types, moto has no model, and so nothing to collide with.
    colliding = [name for name in resources if retained.get(name)]
    if colliding:
        raise ValueError(f"{colliding} already exist")
    apply_change_set(change_set)


def diff_properties(stack, template, parameters=None):
    """A new DeletionPolicy changes no resource. moto would replace it."""
    diff = diff_resources(stack, template, parameters)
    before, after = stack._resource_json_map, template["Resources"]
    diff["Modify"] = {name for name in diff["Modify"] if before[name].get("Properties") != after[name].get("Properties")}
    return diff


def make_key(name, resource, account, region, **rest):
    """moto makes every key of a template a symmetric one, with a policy that it then fails to read."""
    properties = resource["Properties"]
    return kms_backends[account][region].create_key(
        policy=json.dumps(properties["KeyPolicy"]),
        key_usage=properties.get("KeyUsage", "ENCRYPT_DECRYPT"),
        key_spec=properties.get("KeySpec", "SYMMETRIC_DEFAULT"),
        description=properties["Description"],
        tags=[],
    )


ManagedPolicy.delete = lambda policy, account, region: iam_backends[account]["aws"].delete_policy(policy.arn)
Key.create_from_cloudformation_json = make_key
ResourceMap.delete = delete_but_retained
ResourceMap.build_resource_diff = diff_properties
ChangeSet.apply = apply_or_import
# moto copies the whole table before each transaction. karpwatch replaces items and never updates one, so they can be shared.
Item.__deepcopy__ = lambda item, memo: item

# moto lists its own folder, and logs a line, for every request.
module_names = frozenset(backends.list_of_moto_modules())
backends.list_of_moto_modules = lambda: module_names
logging.getLogger("werkzeug").setLevel(logging.ERROR)
# It loads the list of AWS's endpoints for every new cluster.
eks_utils.Session = functools.cache(eks_utils.Session)
# It counts a queue's messages nine times to send one. Nothing here asks for the counts.
Queue.BASE_ATTRIBUTES = [name for name in Queue.BASE_ATTRIBUTES if not name.startswith("ApproximateNumberOf")]
# Most of the heap is models of AWS's APIs, which are never garbage.
gc.set_threshold(100_000)

main()
