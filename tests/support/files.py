import json


def write_files(root, files):
    """Makes the folders too. What is neither bytes nor text is written as JSON."""
    for name, content in files.items():
        plain = content if isinstance(content, bytes | str) else json.dumps(content)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(plain if isinstance(plain, bytes) else plain.encode())
    return root
