#!/usr/bin/env python3
"""every_api.py OUT SEED CLASSES VERSION...: one exchange of every API at every version, each field set to a distinct value.

The schemas and the encoder are Kafka's own; a key and version goes to the first listed release that has it.
"""
import base64, glob, json, os, random, re, struct, subprocess, sys, zipfile

out, classes, rnd = sys.argv[1], sys.argv[3], random.Random(int(sys.argv[2]))
lab = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "kafka-lab")

def within(span, v):
    if span in (None, "none"):
        return False
    lo, _, hi = span.rstrip("+").partition("-")
    return v >= int(lo) if span.endswith("+") else int(lo) <= v <= int(hi or lo)

def value(f, kind, v, structs):
    if kind.startswith("[]"):
        return [value(f, kind[2:], v, structs) for _ in range(1 if "Collection" in kind else 2)]
    if f["name"].endswith("ErrorCode"):
        return rnd.randint(1, 100)
    if f["name"] == "Acks":
        return -1
    ints = {"int8": (1, 3), "int16": (200, 30000), "uint16": (40000, 65000), "int32": (10**5, 2**31 - 1), "int64": (2**53, 2**62)}
    if kind in ints:
        return rnd.randint(*ints[kind])
    simple = {"bool": True, "float64": rnd.randint(1, 999) + 0.5, "string": "s%06d" % rnd.randrange(10**6), "records": "",
              "bytes": base64.b64encode(rnd.randbytes(6)).decode(), "uuid": base64.urlsafe_b64encode(b"\1" + rnd.randbytes(15)).decode().rstrip("=")}
    return simple[kind] if kind in simple else fill(f.get("fields") or structs[kind], v, structs)

def fill(fields, v, structs):
    return {f["name"][0].lower() + f["name"][1:]: value(f, f["type"], v, structs) for f in fields if within(f["versions"], v)}

rows, seen = [], set()
for release in sys.argv[4:]:
    cp = subprocess.check_output([lab, "classpath", release], text=True).strip()
    jar = zipfile.ZipFile(glob.glob(cp + "kafka-clients-*.jar")[0])
    specs = {s["name"]: s for n in jar.namelist() if re.match(r"common/message/.*\.json", n)
             for s in [json.loads(re.sub(r"^\s*//.*$", "", jar.read(n).decode(), flags=re.M), strict=False)]}
    batch = []
    for req in specs.values():
        if req.get("type") != "request":
            continue
        name = req["name"].removesuffix("Request")
        versions = [v for v in range(30) if within(req["validVersions"], v)]
        for v in versions[:-1] if req.get("latestVersionUnstable") else versions:
            if (req["apiKey"], v) not in seen:
                seen.add((req["apiKey"], v))
                body = lambda s: fill(s["fields"], v, {c["name"]: c["fields"] for c in s.get("commonStructs", [])})
                batch.append(dict(name=name, api_key=req["apiKey"], api_version=v, correlation_id=len(seen), request=body(req), response=body(specs[name + "Response"])))
    frames = subprocess.run(["java", "-cp", f"{cp}:{classes}", "Encode"], input="\n".join(map(json.dumps, batch)), text=True, capture_output=True, check=True).stdout.splitlines()
    for row, line in zip(batch, frames, strict=True):
        if line.startswith("!"):
            print(line, file=sys.stderr)
        else:
            rows.append((row, *map(bytes.fromhex, line.split())))

with open(out + ".pcap", "wb") as pcap, open(out + ".broker.jsonl", "w") as truth:
    pcap.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 101))
    for i, (row, request, response) in enumerate(sorted(rows, key=lambda r: (r[0]["api_key"], r[0]["api_version"]))):
        ends, seq = [(bytes([10, 20, 0, 101]), 30000 + i), (bytes([10, 20, 0, 11]), 9092)], [1000, 5000]
        for step, (side, flags, data) in enumerate([(0, 2, b""), (1, 18, b""), (0, 24, request), (1, 24, response), (0, 17, b""), (1, 17, b"")]):
            (src, sport), (dst, dport) = ends[side], ends[1 - side]
            packet = struct.pack(">BBHHHBBH4s4sHHIIBBHHH", 0x45, 0, 40 + len(data), 0, 0x4000, 64, 6, 0, src, dst, sport, dport, seq[side], seq[1 - side] if step else 0, 0x50, flags, 65535, 0, 0) + data
            pcap.write(struct.pack("<IIII", 1798170000 + i, step * 1000, len(packet), len(packet)) + packet)
            seq[side] += len(data) or 1
        del row["name"]
        print(json.dumps(dict(client=f"10.20.0.101:{30000 + i}", broker="10.20.0.11:9092", client_id=None if (row["api_key"], row["api_version"]) == (7, 0) else "every-api", outcome="answered", **row), separators=(",", ":")), file=truth)
print(len(rows), "exchanges")
