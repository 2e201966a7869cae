spring:
  application:
    name: shop
  profiles:
    active: prod
  datasource:
    password: ${DB_PASSWORD}
  task:
    execution:
      thread-name-prefix: ${spring.application.name}-
      pool:
        core-size: 4
        max-size: 16
        queue-capacity: 100
        keep-alive: 10s
---
spring.config.activate.on-profile: dev
offhand.executors.mail.core-size: 1
---
spring.config.activate.on-profile: prod
offhand:
  executors:
    mail:
      core-size: ${MAIL_THREADS:3}
      thread-name-prefix: smtp-
      rejection-policy: caller-runs
      prestart: true
