openapi: 3.1.0
info:
  title: A small part of Open-Meteo's API
  version: "1"
servers:
  - url: https://api.open-meteo.com
paths:
  /v1/search:
    servers:
      - url: https://geocoding-api.open-meteo.com
    get:
      operationId: findPlace
      summary: Find the latitude and longitude of a town.
      parameters:
        - name: name
          in: query
          required: true
          description: The town's name alone, without its country.
          schema: { type: string, minLength: 2 }
        - name: count
          in: query
          schema: { type: integer, minimum: 1, maximum: 100, default: 10 }
      responses:
        "200":
          description: The places of that name.
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [name, latitude, longitude]
                      properties:
                        name: { type: string }
                        country: { type: string }
                        latitude: { type: number }
                        longitude: { type: number }
  /v1/forecast:
    get:
      operationId: forecast
      summary: Get the daily weather forecast for a place.
      parameters:
        - name: latitude
          in: query
          required: true
          schema: { type: number, minimum: -90, maximum: 90 }
        - name: longitude
          in: query
          required: true
          schema: { type: number, minimum: -180, maximum: 180 }
        - name: forecast_days
          in: query
          schema: { type: integer, minimum: 1, maximum: 16, default: 7 }
        - name: daily
          in: query
          required: true
          explode: false
          schema:
            type: array
            items:
              type: string
              enum: [temperature_2m_min, temperature_2m_max, precipitation_sum, wind_speed_10m_max, sunrise, sunset]
            default: [temperature_2m_min, temperature_2m_max, precipitation_sum]
        - name: timezone
          in: query
          required: true
          description: Such as Europe/Lisbon. "auto" is the place's own.
          schema: { type: string, default: auto }
      responses:
        "200":
          description: One list for each measure, with an item for each day.
          content:
            application/json:
              schema: { type: object }
