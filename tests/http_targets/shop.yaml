openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: https://shop.example/{version}
    variables:
      version: {default: v1}
paths:
  /items:
    get:
      operationId: listItems
      parameters:
        - {name: limit, in: query, schema: {type: integer, maximum: 50}}
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
      responses:
        200: {description: The items}
    post:
      operationId: createItem
      summary: Add an item
      requestBody: &fields
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Fields"}
      responses:
        201: {$ref: "#/components/responses/Item"}
  /items/search:
    post:
      operationId: searchItems
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                text: {type: string}
      responses:
        200: {description: The items found}
  /items/all:
    delete:
      operationId: deleteAll
      responses:
        204: {description: All are gone}
  /items/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getItem
      responses:
        200: {$ref: "#/components/responses/Item"}
    patch:
      operationId: editItem
      summary: Edit an item. Other fields stay.
      requestBody: *fields
      responses:
        200: {$ref: "#/components/responses/Item"}
    put:
      operationId: replaceItem
      requestBody: *fields
      responses:
        200: {$ref: "#/components/responses/Item"}
    delete:
      operationId: deleteItem
      responses:
        204: {description: It is gone}
  /items/{id}/publish:
    post:
      operationId: publishItem
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: channel, in: query, schema: {type: string}}
        - {name: priority, in: query, schema: {type: integer}}
      responses:
        204: {description: It is published}
components:
  responses:
    Item:
      description: One item
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Item"}
  schemas:
    Fields:
      type: object
      properties:
        name: {type: string}
        price: {type: integer, minimum: 0}
        on_sale_from: {type: string, format: date-time, nullable: true}
        size: {$ref: "#/components/schemas/Size"}
        access_code: {type: string, writeOnly: true}
    Size:
      type: object
      properties:
        width: {type: number}
        height: {type: number}
        folded: {$ref: "#/components/schemas/Size"}
    Item:
      allOf:
        - $ref: "#/components/schemas/Fields"
        - properties:
            id: {type: string, readOnly: true}
            popularity: {type: integer, readOnly: true}
            updatedAt: {type: string, format: date-time}
