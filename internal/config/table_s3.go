package config

import "time"

// Settings of S3. Credentials, region and endpoint are none: settings are journalled
// and shown, and each host has its own.
var (
	S3Anonymous = define("mrmini.s3.anonymous", boolean, "false",
		"send no credentials to S3, as for a public bucket")
	S3InstanceRole = define("mrmini.s3.instance.role", boolean, "false",
		"on a host with no other credentials for S3, ask for those of the machine's role")
	S3Stall = define("mrmini.s3.stall", duration(time.Millisecond, time.Millisecond), "20s",
		"silence after which a request to S3 is made again")
	S3Wait = define("mrmini.s3.wait", duration(time.Millisecond, time.Millisecond), "5m",
		"how long a request to S3 may keep failing before its attempt is lost")
)
