# Golden pin hashes are derived from this document: do not edit it.
openapi: 3.0.3
info: {title: Library, version: "2"}
servers:
  - url: https://library.example/{stage}/api
    variables:
      stage: {default: v2}
security:
  - key: []
paths:
  /books:
    get:
      operationId: listBooks
      summary: List books
      description: "Newest first. Titles keep their accents: Émile."
      parameters:
        - $ref: "#/components/parameters/Limit"
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, style: pipeDelimited, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: filter, in: query, style: deepObject, schema: {type: object, properties: {year: {type: integer}}}}
        - {name: api_key, in: query, schema: {type: string}}
        - {name: X-Trace, in: header, schema: {type: string}}
      responses:
        200:
          description: The books
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Book"}}
    post:
      operationId: addBook
      summary: Add a book. It is listed at once.
      requestBody: {$ref: "#/components/requestBodies/Fields"}
      responses:
        201: {$ref: "#/components/responses/Book"}
  /books/search:
    post:
      operationId: searchBooks
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {text: {type: string, minLength: 2}}}
      responses:
        200: {description: The books found}
  /books/overdue:
    delete:
      operationId: dropOverdue
      deprecated: true
      responses:
        204: {description: They are gone}
  /books/{id}:
    parameters:
      - {name: id, in: path, required: true, description: Its number, schema: {type: integer, format: int64, maximum: 9223372036854775807}}
    get:
      operationId: getBook
      responses:
        200: {$ref: "#/components/responses/Book"}
        404: {description: No such book}
    put:
      operationId: replaceBook
      requestBody: {$ref: "#/components/requestBodies/Fields"}
      responses:
        200: {$ref: "#/components/responses/Book"}
    patch:
      operationId: editBook
      requestBody:
        content:
          application/merge-patch+json:
            schema: {$ref: "#/components/schemas/Fields"}
      responses:
        200: {$ref: "#/components/responses/Book"}
    delete:
      operationId: deleteBook
      responses:
        204: {description: It is gone}
  /books/{id}/lend:
    post:
      operationId: books.lend to/reader
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - {name: id, in: query, required: true, description: The reader, schema: {type: string, format: uuid}}
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, required: [days], properties: {days: {type: integer, default: 14}}}
      responses:
        204: {description: It is lent}
  /books/{id}/cover:
    put:
      operationId: uploadCover
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema: {type: object, properties: {file: {type: string, format: binary}}}
      responses:
        204: {description: It is stored}
  /scans/{path}:
    parameters:
      - {name: path, in: path, required: true, schema: {type: string}}
    get:
      responses:
        200: {description: The text, content: {text/plain: {schema: {type: string}}}}
    head:
      operationId: hasScan
      responses:
        200: {description: It exists}
    put:
      operationId: putScan
      requestBody:
        content:
          text/plain:
            schema: {type: string}
      responses:
        204: {description: It is stored}
components:
  securitySchemes:
    key: {type: apiKey, in: query, name: api_key}
  parameters:
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true, default: 20}}
  requestBodies:
    Fields:
      required: true
      description: The book's fields
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Fields"}
  responses:
    Book:
      description: One book
      headers:
        ETag: {schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Book"}
  schemas:
    Fields:
      type: object
      required: [title, id]
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string, maxLength: 200, example: Émile}
        isbn: {type: string, pattern: "^[0-9]{13}$", nullable: true}
        state: {type: string, enum: [shelved, lent, lost], x-internal: true}
        price: {type: number, multipleOf: 0.01}
        due: {type: string, format: date-time}
        password: {type: string, format: password, writeOnly: true}
        labels: {type: object, additionalProperties: {type: string}}
        shelf: {$ref: "#/components/schemas/Shelf"}
        medium:
          oneOf:
            - {type: object, required: [pages], properties: {pages: {type: integer}}}
            - {type: object, required: [minutes], properties: {minutes: {type: integer}}}
    Shelf:
      type: object
      properties:
        name: {type: string}
        within: {$ref: "#/components/schemas/Shelf"}
    Book:
      allOf:
        - $ref: "#/components/schemas/Fields"
        - properties:
            views: {type: integer}
            updated_at: {type: string, format: date-time, readOnly: true}
