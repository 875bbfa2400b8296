homeassistant:
  name: Rose Cottage
  time_zone: Europe/Berlin
  unit_system: metric
api:
auth:
history:
recorder:
  commit_interval: 1
demo:
automation: !include automations.yaml
input_boolean:
  lounge_valve:
  study_valve:
input_number:
  zonepilot_heartbeat: {min: 0, max: 100}
climate:
  - platform: generic_thermostat
    name: Lounge radiator
    unique_id: lounge
    heater: input_boolean.lounge_valve
    target_sensor: sensor.lounge_temperature
    initial_hvac_mode: heat
    precision: 0.1
    target_temp_step: 0.5
  - platform: generic_thermostat
    name: Study radiator
    unique_id: study
    heater: input_boolean.study_valve
    target_sensor: sensor.study_temperature
    initial_hvac_mode: heat
    min_temp: 17
    max_temp: 24
    precision: 0.1
    target_temp_step: 1.0
template:
  - weather:
      - name: Cottage
        condition: cloudy
        humidity: 80
        temperature: "{{ states('sensor.garden') | float(0) }}"
        forecast_hourly: "{{ state_attr('sensor.garden', 'hours') or [] }}"
