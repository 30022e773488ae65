#!/usr/bin/env bash
# Makes the throw-away keys and stores of this directory, with the tools that users make theirs with.
set -euo pipefail
cd "$(dirname "$0")"
rm -f ./*.{pem,key,der,p12,jks,jceks}
new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" "${@:2}"; }
new ca
new stranger
new issuer -CA ca.pem -CAkey ca.key
new client -CA issuer.pem -CAkey issuer.key -addext basicConstraints=CA:FALSE
new server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:broker.test
cat issuer.pem client.pem >chain.pem # leaf last, on purpose
openssl x509 -in ca.pem -outform der -out ca.der

openssl pkcs8 -topk8 -in client.key -passout pass:key-secret -out pkcs8.key
openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -passout pass:key-secret -out pbes1.key
openssl ec -aes256 -in client.key -passout pass:key-secret -out traditional.key
cat pkcs8.key chain.pem >keystore.pem
p12() { openssl pkcs12 -export -name client -inkey client.key -in client.pem -certfile issuer.pem "$@"; }
p12 -passout pass:store-secret -out openssl.p12
p12 -passout 'pass:back\slash-secret' -legacy -out legacy.p12

convert() { keytool -importkeystore -noprompt -srckeystore openssl.p12 -srcstorepass store-secret -srcalias client -deststorepass store-secret "$@"; }
convert -destkeystore keytool.p12 -deststoretype PKCS12
convert -destkeystore keytool.jks -deststoretype JKS -destkeypass key-secret
trust() { keytool -importcert -noprompt -alias ca -file ca.pem -storepass store-secret -keystore "$1" -storetype "$2"; }
trust keytool.p12 PKCS12
trust trust.p12 PKCS12
trust trust.jks JKS
trust trust.jceks JCEKS
# The form of the JDK's cacerts: no MAC, and nothing encrypted.
keytool -J-Dkeystore.pkcs12.{macAlgorithm,certProtectionAlgorithm}=NONE -importcert -noprompt -alias ca -file ca.pem -storepass store-secret -keystore no-mac.p12
new negative -set_serial -5
keytool -importcert -noprompt -alias negative -file negative.pem -storepass store-secret -keystore negative-serial.p12
trust negative-serial.p12 PKCS12
rm negative.key
rm ca.key issuer.{key,pem} client.pem
