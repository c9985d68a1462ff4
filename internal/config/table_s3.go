package config

// Settings of S3. Credentials, region and endpoint are none: settings are journalled
// and shown, and each host has its own.
var (
	S3Anonymous = define("mrmini.s3.anonymous", boolean, "false",
		"send no credentials to S3, as for a public bucket")
	S3InstanceRole = define("mrmini.s3.instance.role", boolean, "false",
		"with no other credentials for S3, use the machine's role")
	S3RequesterPays = define("mrmini.s3.requester.pays", boolean, "false",
		"agree to be billed for requests to a requester-pays bucket", "fs.s3a.requester.pays.enabled")
	S3PartSize = define("mrmini.s3.part.size", size(1, 5<<20, 1<<30), "16MiB",
		"size of an upload's parts; a file has at most 10,000, and a task holds three in memory")
	S3SoleWriter = define("mrmini.s3.sole.writer", boolean, "false",
		"no other job writes to this output, so allow a store that cannot keep one out")
	S3Stall = define("mrmini.s3.stall", interval, "20s",
		"silence after which an S3 request is repeated")
	S3Wait = define("mrmini.s3.wait", interval, "5m",
		"how long an S3 request may keep failing before its attempt is lost")
)
