"""Prints where `huggingface_hub` finds some files of a model: REPOSITORY REVISION FILE..."""

import sys

from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, scan_cache_dir, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

repository, revision, *names = sys.argv[1:]
for name in names:
    try:
        print(hf_hub_download(repository, name, revision=revision))
    except EntryNotFoundError:
        assert try_to_load_from_cache(repository, name, revision=revision) is _CACHED_NO_EXIST, name
        print("no", name)
assert not scan_cache_dir().warnings
