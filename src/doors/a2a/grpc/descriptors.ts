/** Turns a schema into protobuf's own description of a service. */
import { create, createFileRegistry, type DescService } from '@bufbuild/protobuf'
import * as wkt from '@bufbuild/protobuf/wkt'
import type { ServiceDefinition } from '@grpc/grpc-js'
import type { ProtoSchema } from './schema.ts'

const { FieldDescriptorProto_Type: Type, FieldDescriptorProto_Label: Label } = wkt

const SERVICE = 'A2AService'
const IMPORTS = [
  wkt.file_google_protobuf_struct,
  wkt.file_google_protobuf_timestamp,
  wkt.file_google_protobuf_empty,
]
const WELL_KNOWN = new Set(['Struct', 'Value', 'Timestamp', 'Empty'])
const SCALARS = new Map([
  ['string', Type.STRING],
  ['bytes', Type.BYTES],
  ['bool', Type.BOOL],
  ['int32', Type.INT32],
])
const FIELD = /^(\w+)(?:\/(\w+))?(?::(\w+))?(\[\]|\{\}|\?)?(?:\|(\w+))?$/

/** `definition` is the SDK's, which says which methods stream. */
export function describeService(schema: ProtoSchema, definition: ServiceDefinition): DescService {
  const file = create(wkt.FileDescriptorProtoSchema, {
    name: `${schema.package.replaceAll('.', '/')}/a2a.proto`,
    package: schema.package,
    syntax: 'proto3',
    dependency: IMPORTS.map(({ proto }) => proto.name),
    messageType: Object.entries(schema.messages).map(([name, fields]) =>
      describeMessage(schema, name, fields),
    ),
    enumType: Object.entries(schema.enums).map(([name, values]) => ({
      name,
      value: values.map((value, number) => ({ name: value, number })),
    })),
    service: [{ name: SERVICE, method: describeMethods(schema, definition) }],
  })
  const registry = createFileRegistry(file, (name) => IMPORTS.find(({ proto }) => proto.name === name))
  const service = registry.getService(`${schema.package}.${SERVICE}`)
  if (!service) throw new Error(`${schema.package} has no service`)
  return service
}

function describeMethods(schema: ProtoSchema, definition: ServiceDefinition) {
  return Object.values(definition).map(({ path, responseStream }) => {
    const name = path.replace(/.*\//, '')
    const [inputType, outputType] =
      schema.methods[name]?.split(' ').map((type) => fullName(schema, type)) ?? []
    return { name, inputType, outputType, serverStreaming: responseStream }
  })
}

function describeMessage(
  schema: ProtoSchema,
  messageName: string,
  fields: string,
  mapEntry = false,
): wkt.DescriptorProto {
  const oneofs: string[] = []
  const mapEntries: wkt.DescriptorProto[] = []
  const field = fields.split(/\s+/).flatMap((text, index) => {
    const [, name, json, type = 'string', mark, oneof = mark === '?' ? `_${name}` : ''] =
      FIELD.exec(text) ?? []
    if (!name) return []
    const jsonName = json ?? name.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase())
    const entry = `${jsonName.replace(/./, (letter) => letter.toUpperCase())}Entry`
    if (mark === '{}') mapEntries.push(describeMessage(schema, entry, `key value:${type}`, true))
    if (oneof && !oneofs.includes(oneof)) oneofs.push(oneof)
    return {
      name,
      jsonName,
      number: index + 1,
      label: mark === '[]' || mark === '{}' ? Label.REPEATED : Label.OPTIONAL,
      ...typeOf(schema, mark === '{}' ? `${messageName}.${entry}` : type),
      ...(oneof && { oneofIndex: oneofs.indexOf(oneof), proto3Optional: mark === '?' }),
    }
  })
  return create(wkt.DescriptorProtoSchema, {
    name: messageName,
    field,
    nestedType: mapEntries,
    oneofDecl: oneofs.map((name) => ({ name })),
    options: mapEntry ? { mapEntry } : undefined,
  })
}

function typeOf(schema: ProtoSchema, name: string) {
  const scalar = SCALARS.get(name)
  if (scalar) return { type: scalar }
  return { type: name in schema.enums ? Type.ENUM : Type.MESSAGE, typeName: fullName(schema, name) }
}

function fullName(schema: ProtoSchema, type: string): string {
  return `.${WELL_KNOWN.has(type) ? 'google.protobuf' : schema.package}.${type}`
}
