/**
 * The shapes of A2A's gRPC messages, which the SDK has only as generated codecs. A test compares the two.
 *
 * A message lists its fields in the order of their numbers, from 1, with `-` for a number that is not used. A field is
 * `name` for a string, or `name:Type`. After the type, `[]` is a list, `{}` a map from strings, `?` a field with
 * presence, and `|name` a member of that oneof. `name/json` gives a JSON name that does not follow from the name.
 */

export interface ProtoSchema {
  readonly package: string
  /** By name: the request's type, then the response's. */
  readonly methods: Readonly<Record<string, string>>
  readonly messages: Readonly<Record<string, string>>
  /** The names of each enum's values, in order from 0. */
  readonly enums: Readonly<Record<string, readonly string[]>>
}

const enums = (canceled: string) => ({
  Role: ['ROLE_UNSPECIFIED', 'ROLE_USER', 'ROLE_AGENT'],
  TaskState:
    `UNSPECIFIED SUBMITTED WORKING COMPLETED FAILED ${canceled} INPUT_REQUIRED REJECTED AUTH_REQUIRED`
      .split(' ')
      .map((state) => `TASK_STATE_${state}`),
})

const FLOWS = `authorization_code:AuthorizationCodeOAuthFlow|flow client_credentials:ClientCredentialsOAuthFlow|flow
  implicit:ImplicitOAuthFlow|flow password:PasswordOAuthFlow|flow`

const IN_BOTH_VERSIONS = {
  Task: 'id context_id status:TaskStatus artifacts:Artifact[] history:Message[] metadata:Struct',
  TaskArtifactUpdateEvent: 'task_id context_id artifact:Artifact append:bool last_chunk:bool metadata:Struct',
  AgentProvider: 'url organization',
  AgentExtension: 'uri description required:bool params:Struct',
  AgentCardSignature: 'protected signature header:Struct',
  StringList: 'list:string[]',
  SecurityScheme: `api_key_security_scheme:APIKeySecurityScheme|scheme
    http_auth_security_scheme:HTTPAuthSecurityScheme|scheme oauth2_security_scheme:OAuth2SecurityScheme|scheme
    open_id_connect_security_scheme:OpenIdConnectSecurityScheme|scheme
    mtls_security_scheme:MutualTlsSecurityScheme|scheme`,
  APIKeySecurityScheme: 'description location name',
  HTTPAuthSecurityScheme: 'description scheme bearer_format',
  OAuth2SecurityScheme: 'description flows:OAuthFlows oauth2_metadata_url',
  OpenIdConnectSecurityScheme: 'description open_id_connect_url',
  MutualTlsSecurityScheme: 'description',
  ClientCredentialsOAuthFlow: 'token_url refresh_url scopes:string{}',
  ImplicitOAuthFlow: 'authorization_url refresh_url scopes:string{}',
  PasswordOAuthFlow: 'token_url refresh_url scopes:string{}',
}

export const CURRENT: ProtoSchema = {
  package: 'lf.a2a.v1',
  methods: {
    SendMessage: 'SendMessageRequest SendMessageResponse',
    SendStreamingMessage: 'SendMessageRequest StreamResponse',
    GetTask: 'GetTaskRequest Task',
    ListTasks: 'ListTasksRequest ListTasksResponse',
    CancelTask: 'CancelTaskRequest Task',
    SubscribeToTask: 'SubscribeToTaskRequest StreamResponse',
    CreateTaskPushNotificationConfig: 'TaskPushNotificationConfig TaskPushNotificationConfig',
    GetTaskPushNotificationConfig: 'GetTaskPushNotificationConfigRequest TaskPushNotificationConfig',
    ListTaskPushNotificationConfigs:
      'ListTaskPushNotificationConfigsRequest ListTaskPushNotificationConfigsResponse',
    DeleteTaskPushNotificationConfig: 'DeleteTaskPushNotificationConfigRequest Empty',
    GetExtendedAgentCard: 'GetExtendedAgentCardRequest AgentCard',
  },
  enums: enums('CANCELED'),
  messages: {
    ...IN_BOTH_VERSIONS,
    SendMessageRequest: 'tenant message:Message configuration:SendMessageConfiguration metadata:Struct',
    SendMessageConfiguration: `accepted_output_modes:string[] task_push_notification_config:TaskPushNotificationConfig
      history_length:int32? return_immediately:bool`,
    SendMessageResponse: 'task:Task|payload message:Message|payload',
    StreamResponse: `task:Task|payload message:Message|payload status_update:TaskStatusUpdateEvent|payload
      artifact_update:TaskArtifactUpdateEvent|payload`,
    GetTaskRequest: 'tenant id history_length:int32?',
    ListTasksRequest: `tenant context_id status:TaskState page_size:int32? page_token history_length:int32?
      status_timestamp_after:Timestamp include_artifacts:bool?`,
    ListTasksResponse: 'tasks:Task[] next_page_token page_size:int32 total_size:int32',
    CancelTaskRequest: 'tenant id metadata:Struct',
    SubscribeToTaskRequest: 'tenant id',
    GetTaskPushNotificationConfigRequest: 'tenant task_id id',
    DeleteTaskPushNotificationConfigRequest: 'tenant task_id id',
    ListTaskPushNotificationConfigsRequest: 'task_id page_size:int32 page_token tenant',
    ListTaskPushNotificationConfigsResponse: 'configs:TaskPushNotificationConfig[] next_page_token',
    GetExtendedAgentCardRequest: 'tenant',
    Message: `message_id context_id task_id role:Role parts:Part[] metadata:Struct extensions:string[]
      reference_task_ids:string[]`,
    Part: `text:string|content raw:bytes|content url:string|content data:Value|content metadata:Struct filename
      media_type`,
    Artifact: 'artifact_id name description parts:Part[] metadata:Struct extensions:string[]',
    TaskStatus: 'state:TaskState message:Message timestamp:Timestamp',
    TaskStatusUpdateEvent: 'task_id context_id status:TaskStatus metadata:Struct',
    TaskPushNotificationConfig: 'tenant id task_id url token authentication:AuthenticationInfo',
    AuthenticationInfo: 'scheme credentials',
    AgentCard: `name description supported_interfaces:AgentInterface[] provider:AgentProvider version
      documentation_url:string? capabilities:AgentCapabilities security_schemes:SecurityScheme{}
      security_requirements:SecurityRequirement[] default_input_modes:string[] default_output_modes:string[]
      skills:AgentSkill[] signatures:AgentCardSignature[] icon_url:string?`,
    AgentInterface: 'url protocol_binding tenant protocol_version',
    AgentCapabilities:
      'streaming:bool? push_notifications:bool? extensions:AgentExtension[] extended_agent_card:bool?',
    AgentSkill: `id name description tags:string[] examples:string[] input_modes:string[] output_modes:string[]
      security_requirements:SecurityRequirement[]`,
    SecurityRequirement: 'schemes:StringList{}',
    OAuthFlows: `${FLOWS} device_code:DeviceCodeOAuthFlow|flow`,
    AuthorizationCodeOAuthFlow: 'authorization_url token_url refresh_url scopes:string{} pkce_required:bool',
    DeviceCodeOAuthFlow: 'device_authorization_url token_url refresh_url scopes:string{}',
  },
}

export const LEGACY: ProtoSchema = {
  package: 'a2a.v1',
  methods: {
    SendMessage: 'SendMessageRequest SendMessageResponse',
    SendStreamingMessage: 'SendMessageRequest StreamResponse',
    GetTask: 'GetTaskRequest Task',
    CancelTask: 'CancelTaskRequest Task',
    TaskSubscription: 'TaskSubscriptionRequest StreamResponse',
    CreateTaskPushNotificationConfig: 'CreateTaskPushNotificationConfigRequest TaskPushNotificationConfig',
    GetTaskPushNotificationConfig: 'GetTaskPushNotificationConfigRequest TaskPushNotificationConfig',
    ListTaskPushNotificationConfig:
      'ListTaskPushNotificationConfigRequest ListTaskPushNotificationConfigResponse',
    DeleteTaskPushNotificationConfig: 'DeleteTaskPushNotificationConfigRequest Empty',
    GetAgentCard: 'GetAgentCardRequest AgentCard',
  },
  enums: enums('CANCELLED'),
  messages: {
    ...IN_BOTH_VERSIONS,
    SendMessageRequest: 'request/message:Message configuration:SendMessageConfiguration metadata:Struct',
    SendMessageConfiguration: `accepted_output_modes:string[] push_notification:PushNotificationConfig
      history_length:int32 blocking:bool`,
    SendMessageResponse: 'task:Task|payload msg/message:Message|payload',
    StreamResponse: `task:Task|payload msg/message:Message|payload status_update:TaskStatusUpdateEvent|payload
      artifact_update:TaskArtifactUpdateEvent|payload`,
    GetTaskRequest: 'name history_length:int32',
    CancelTaskRequest: 'name',
    TaskSubscriptionRequest: 'name',
    CreateTaskPushNotificationConfigRequest: 'parent config_id config:TaskPushNotificationConfig',
    GetTaskPushNotificationConfigRequest: 'name',
    DeleteTaskPushNotificationConfigRequest: 'name',
    ListTaskPushNotificationConfigRequest: 'parent page_size:int32 page_token',
    ListTaskPushNotificationConfigResponse: 'configs:TaskPushNotificationConfig[] next_page_token',
    GetAgentCardRequest: '',
    Message: 'message_id context_id task_id role:Role content:Part[] metadata:Struct extensions:string[]',
    Part: 'text:string|part file:FilePart|part data:DataPart|part',
    FilePart: 'file_with_uri:string|file file_with_bytes:bytes|file mime_type',
    DataPart: 'data:Struct',
    Artifact: 'artifact_id - name description parts:Part[] metadata:Struct extensions:string[]',
    TaskStatus: 'state:TaskState update/message:Message timestamp:Timestamp',
    TaskStatusUpdateEvent: 'task_id context_id status:TaskStatus final:bool metadata:Struct',
    TaskPushNotificationConfig: 'name push_notification_config:PushNotificationConfig',
    PushNotificationConfig: 'id url token authentication:AuthenticationInfo',
    AuthenticationInfo: 'schemes:string[] credentials',
    AgentCard: `name description url provider:AgentProvider version documentation_url capabilities:AgentCapabilities
      security_schemes:SecurityScheme{} security:Security[] default_input_modes:string[]
      default_output_modes:string[] skills:AgentSkill[] supports_authenticated_extended_card:bool
      preferred_transport additional_interfaces:AgentInterface[] protocol_version signatures:AgentCardSignature[]`,
    AgentInterface: 'url transport',
    AgentCapabilities: 'streaming:bool push_notifications:bool extensions:AgentExtension[]',
    AgentSkill: `id name description tags:string[] examples:string[] input_modes:string[] output_modes:string[]
      security:Security[]`,
    Security: 'schemes:StringList{}',
    OAuthFlows: FLOWS,
    AuthorizationCodeOAuthFlow: 'authorization_url token_url refresh_url scopes:string{}',
  },
}
