openapi: 3.0.3
info:
  title: Demo Bikes
  version: "1.0"
  description: Bike sharing in three invented cities, from April to June 2025.
servers:
  - url: http://127.0.0.1:8742
security:
  - token: []
paths:
  /cities:
    get:
      operationId: cities/list
      summary: List the cities
      responses:
        "200":
          description: Every city.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/City"}}
  /cities/{city}:
    get:
      operationId: cities/get
      summary: Get a city, with its busiest station
      parameters:
        - $ref: "#/components/parameters/city"
      responses:
        "200":
          description: The city.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/City"}
  /cities/{city}/weather:
    get:
      operationId: weather/get
      summary: Get a city's daily weather
      description: Sky, temperature and rain for each day.
      parameters:
        - $ref: "#/components/parameters/city"
      responses:
        "200":
          description: The days, inside an envelope.
          content:
            application/json:
              schema:
                type: object
                properties:
                  city: {type: string}
                  days: {type: array, items: {$ref: "#/components/schemas/Weather"}}
  /cities/{city}/stations:
    get:
      operationId: stations/list
      summary: List a city's stations
      parameters:
        - $ref: "#/components/parameters/city"
        - name: district
          in: query
          description: Only the stations of this district.
          schema: {type: string, enum: [Centre, Harbour, Parkside, University]}
        - name: status
          in: query
          description: Only the stations in this state.
          schema: {type: string, enum: [open, needs_repair]}
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/per_page"
      responses:
        "200":
          description: One page, of 20 unless asked otherwise.
          headers:
            Link: {$ref: "#/components/headers/Link"}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Station"}}
  /stations/{station_id}:
    get:
      operationId: stations/get
      summary: Get a station
      parameters:
        - $ref: "#/components/parameters/station_id"
      responses:
        "200":
          description: The station.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Station"}
  /stations/{station_id}/rides:
    get:
      operationId: rides/list
      summary: List the daily rides from a station
      parameters:
        - $ref: "#/components/parameters/station_id"
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/per_page"
      responses:
        "200":
          description: One page, of 31 days unless asked otherwise.
          headers:
            Link: {$ref: "#/components/headers/Link"}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Rides"}}
  /repairs:
    get:
      operationId: repairs/list
      summary: List the open repairs
      responses:
        "200":
          description: Every open repair.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Repair"}}
    post:
      operationId: repairs/create
      summary: Order a repair at a station
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [station_id, problem]
              properties:
                station_id: {type: integer, description: The station's id.}
                problem: {type: string, description: What is wrong.}
                priority: {type: string, enum: [low, normal, urgent], default: normal}
      responses:
        "201":
          description: The new repair.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Repair"}
  /repairs/{repair_id}:
    delete:
      operationId: repairs/cancel
      summary: Cancel a repair
      parameters:
        - {name: repair_id, in: path, required: true, schema: {type: integer}}
      responses:
        "204": {description: Cancelled.}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  headers:
    Link:
      description: The next page, if there is one.
      schema: {type: string}
  parameters:
    city:
      name: city
      in: path
      required: true
      description: The city's id.
      schema: {type: string, enum: [larkhaven, port-ember, frostmere]}
    station_id:
      name: station_id
      in: path
      required: true
      description: The station's id.
      schema: {type: integer}
    page:
      name: page
      in: query
      description: Which page, from 1.
      schema: {type: integer, minimum: 1}
    per_page:
      name: per_page
      in: query
      description: How many on a page.
      schema: {type: integer, minimum: 1, maximum: 100}
  schemas:
    City:
      type: object
      properties:
        id: {type: string}
        name: {type: string}
        stations: {type: integer}
        busiest_station:
          type: object
          properties:
            id: {type: integer}
            name: {type: string}
        districts: {type: array, items: {type: string}}
    Station:
      type: object
      properties:
        id: {type: integer}
        name: {type: string}
        city: {type: string}
        district: {type: string}
        docks: {type: integer}
        bikes:
          type: object
          properties:
            classic: {type: integer}
            electric: {type: integer}
        rides_per_day: {type: integer}
        status: {type: string, enum: [open, needs_repair]}
    Weather:
      type: object
      properties:
        date: {type: string, format: date}
        sky: {type: string, enum: [sun, cloud, showers, rain]}
        temperature_c: {type: number}
        rain_mm: {type: number}
    Rides:
      type: object
      properties:
        date: {type: string, format: date}
        rides: {type: integer}
        mean_minutes: {type: number}
    Repair:
      type: object
      properties:
        id: {type: integer}
        station_id: {type: integer}
        station: {type: string}
        problem: {type: string}
        priority: {type: string}
